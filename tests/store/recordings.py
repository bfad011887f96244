"""Puts the rig back into the state in which an old database was recorded."""


def restore_ids_and_posts(office, ids, posts):
    """`ids` and each post's channel and author name attributes of `office`."""
    for name, old_id in ids.items():
        getattr(office, name).id = old_id
    office.server.everyone.id = office.server.id
    office.server.members[office.bot][0].managed_by = office.bot.id
    for fields in map(dict, posts):
        channel, author = getattr(office, fields.pop("channel")), getattr(office, fields.pop("author"))
        post = office.rest.new_post(channel, author)
        if parent_id := fields.pop("reply_to", None):
            post.make_reply(next(p for p in office.rest.posts.values() if p.id == parent_id))
        post.data |= fields
        channel.last_message_id = post.id
    for table in (office.rest.people, office.rest.channels, office.rest.posts):
        renumbered = {thing.id: thing for thing in table.values()}
        table.clear()
        table.update(renumbered)
