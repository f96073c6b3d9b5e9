"""The digitstream web service."""
