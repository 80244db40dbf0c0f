from tests.support.corpora import command

__all__ = ["command"]
