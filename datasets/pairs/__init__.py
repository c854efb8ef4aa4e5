"""What the sentence task's corpora share: files, drawn opinions, the extractor and its pseudo labels."""
