"""The blocking Python driver with one flaw, to prove that the scenarios can fail."""

import sys
import uuid

import dlock
from drivers.python_driver import Driver, Line


class Broken(Driver):
    async def obey(self, line: Line) -> Line:
        flaw = sys.argv[1]
        if flaw == "no-exclusion" and "name" in line:
            line["name"] = uuid.uuid4().hex
        reply = await super().obey(line)
        if flaw == "repeated-token" and reply.get("token"):
            reply["token"] = 1
        if flaw == "always-valid" and "valid" in reply:
            reply["valid"] = True
        return reply


if __name__ == "__main__":
    Broken(dlock).run_blocking()
