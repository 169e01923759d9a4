"""Files, splits and labels, as every task reads them."""
