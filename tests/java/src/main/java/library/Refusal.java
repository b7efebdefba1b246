package library;

public class Refusal extends Exception {
    int errorCode;
    String args;

    Refusal(String message) {
        super(message);
    }

    public static class Overdue extends Refusal {
        long days;

        Overdue(String message) {
            super(message);
        }
    }
}
