"""What a Java shop sends: queries, answered with business objects inside a generic result."""
