"""Images, videos and bags as streams of frames."""
