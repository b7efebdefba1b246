"""Services and proxies, on the SOFARPC envelope."""
