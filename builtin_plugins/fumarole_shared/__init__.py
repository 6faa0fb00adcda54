"""What several built-in plugins have in common. Like them it uses only Fumarole's public API; it is not part of it."""
