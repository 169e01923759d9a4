"""From stored records to numbers, tables and plots. No model is loaded here."""
