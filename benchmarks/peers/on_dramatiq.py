import os

import dramatiq
from dramatiq.brokers.redis import RedisBroker

from benchmarks.peers import vault_write

dramatiq.set_broker(RedisBroker(url=os.environ["PEER_REDIS"]))
send = dramatiq.actor(vault_write.write, min_backoff=100).send
