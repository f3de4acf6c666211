"""Pictures of plain data. Each module makes a table, and draws that table and nothing else."""
