"""Human evaluation: blind sheets out, ratings in, and their statistics. No model ever fills these cells."""
