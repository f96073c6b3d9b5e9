"""The load generator behind `digitstream loadtest`."""
