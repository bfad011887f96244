"""What goes over the wire: request formats, streamed replies and each provider's quirks."""
