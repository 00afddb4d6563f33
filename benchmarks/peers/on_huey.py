import os

from huey import RedisHuey

from benchmarks.peers import vault_write

huey = RedisHuey("peer", url=os.environ["PEER_REDIS"], results=False, blocking=True)
send = huey.task(retries=5)(vault_write.write)
