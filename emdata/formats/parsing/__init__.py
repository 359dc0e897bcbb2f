"""What several readers share: from cells, headings and named arrays to sweeps."""
