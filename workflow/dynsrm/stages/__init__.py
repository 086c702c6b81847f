"""One function per stage. The rules and `dynsrm.identify` call the same ones."""
