"""What knowq is measured beside. These run in environments of their own."""
