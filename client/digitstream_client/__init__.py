"""Clients of the digitstream service."""

from digitstream_client.connection import Connection, RefusedError, ServiceError, connect

__all__ = ["Connection", "RefusedError", "ServiceError", "connect"]
