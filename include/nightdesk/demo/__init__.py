"""The demo: made-up newspapers on loopback, and an alert about them."""
