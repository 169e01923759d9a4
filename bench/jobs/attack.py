# FORWARD textsiege.bench.shards
# ruff: noqa
from textsiege.bench.shards import MAX_SHARD as MAX_SHARD
from textsiege.bench.shards import MIN_SHARD as MIN_SHARD
from textsiege.bench.shards import MAX_CUDA_SHARD as MAX_CUDA_SHARD
from textsiege.bench.shards import CUDA_SHARD_WORDS as CUDA_SHARD_WORDS
from textsiege.bench.shards import CUDA_POOL_WORDS as CUDA_POOL_WORDS
from textsiege.bench.shards import SERVER as SERVER
from textsiege.bench.shards import KEPT_BYTES as KEPT_BYTES
from textsiege.bench.shards import Missing as Missing
from textsiege.bench.shards import Shard as Shard
from textsiege.bench.shards import TransferTexts as TransferTexts
from textsiege.bench.shards import Failure as Failure
from textsiege.bench.shards import failure_of as failure_of
from textsiege.bench.shards import make_shards as make_shards
from textsiege.bench.shards import _how_many as _how_many
from textsiege.bench.shards import ShardAttacker as ShardAttacker
