"""Fill a project with knowledge and ask it, in this process and with no stack."""

from contextlib import closing

from knowq.aging import knowledge
from knowq.project.root import Project
from knowq.search.collections import collections_of
from knowq.search.embeddings import store
from knowq.search.embeddings.model import configured_model
from knowq.vaults.base import Item
from knowq.vaults.library import Library
from knowq.vaults.local import LocalVault, vault_path
from tests.support.queue import LOCAL, write_vaults

DAY = "2026-03-02T10:00:00Z"


class Knowledge:
    def __init__(self, root):
        self.root = root
        self.project = Project(root)
        self.remarks = []
        write_vaults(root, Team=LOCAL)

    def vault(self, vault_id=LOCAL):
        return closing(LocalVault(vault_path(self.project, vault_id)))

    def save(self, title, text="", category="", vault_id=LOCAL):
        return self.save_all([(title, text or title)], category, vault_id)[0]

    def save_all(self, items, category="", vault_id=LOCAL):
        with self.vault(vault_id) as vault, vault.transaction():
            return [
                vault.add(Item("", title, text, category, "", DAY, DAY)) for title, text in items
            ]

    def replace(self, item_id, text):
        with self.vault() as vault, vault.transaction():
            item = vault.get(item_id)
            vault.replace(item, item._replace(content=text, updated=DAY))

    def write(self, name, text):
        path = self.root / ".ai-context" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def recall(self, **options):
        return knowledge.Knowledge(Library(self.project), **options)

    def search(self, query, limit=10, kind=None, **options):
        with self.recall() as recall:
            found = recall.search(query, limit, recall.select(kind=kind), **options)
        self.remarks = recall.remarks + recall.library.warnings
        return found

    def titles(self, query, **options):
        return [each.title for each in self.search(query, **options)]

    def embed(self):
        """How many passages had to be embedded."""
        model, embedded = configured_model(self.root), 0
        for collection in collections_of(Library(self.project).table):
            with closing(collection.open(self.project)) as index:
                index.update()
                store.adopt(index, model)
                embedded += store.fill(index, model, 0, 10**9)
        return embedded

    def index_files(self):
        return sorted((self.project.state_dir / "index").glob("**/*.db"))
