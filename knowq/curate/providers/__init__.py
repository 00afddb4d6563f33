"""The search providers on the network, and how a curator asks them."""
