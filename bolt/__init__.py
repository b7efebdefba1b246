"""A fast RPC engine that speaks the SOFABolt protocol."""
