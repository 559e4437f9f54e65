"""Published models: fetched, converted once and cached."""
