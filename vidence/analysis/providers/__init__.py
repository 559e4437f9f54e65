"""The models that an operator may let Vidence ask."""
