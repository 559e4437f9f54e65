"""Knowing whether the installation and the library are well."""
