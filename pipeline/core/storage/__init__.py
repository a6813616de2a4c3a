"""Where files live, and how they are written so that no failure leaves half a result."""
