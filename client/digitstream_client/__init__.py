"""Clients of the digitstream service."""
