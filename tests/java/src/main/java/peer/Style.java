package peer;

/** The ways to make a call, spelled as SOFARPC spells them. */
public enum Style { sync, future, callback, oneway }
