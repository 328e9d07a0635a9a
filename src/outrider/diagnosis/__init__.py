"""What makes an environment hard to learn, from a short probe of it."""

from outrider.diagnosis.findings import Diagnosis, Finding
from outrider.diagnosis.probe import diagnosis_of

__all__ = ["Diagnosis", "Finding", "diagnosis_of"]
