"""Figure 5c: chunks in a video, or in any frames of the user's."""
