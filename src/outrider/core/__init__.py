"""What every part shares: interfaces, spaces, networks, replay and running statistics."""
