"""What the pure stages do: tables in, tables and pages out. Nothing here reads a ledger."""
