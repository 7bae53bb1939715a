"""Run a command with pipes that Windows made. Node refuses the Unix pipes that Wine hands on."""

import subprocess
import sys

done = subprocess.run(sys.argv[1:], input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
sys.stdout.buffer.write(done.stdout)
sys.exit(done.returncode)
