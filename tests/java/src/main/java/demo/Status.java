package demo;

public enum Status { NEW, PAID, SHIPPED }
