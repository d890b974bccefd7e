# The scenarios that a revision requires, and that fail.
client:
  # It takes any `initialize` for a fault, and a capture sends one to find what earlier hosts are offered.
  - request-metadata
