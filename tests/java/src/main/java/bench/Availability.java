package bench;

public enum Availability { IN_STOCK, SOLD_OUT, WITHDRAWN }
