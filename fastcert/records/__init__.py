"""Plain data that passes between the stages, and the only part of fastcert that the checker imports."""
