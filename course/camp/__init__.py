"""Running a camp: its plan, getting ready, handing in, the gradebook and exams."""
