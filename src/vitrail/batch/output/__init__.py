"""The one owner of what commands write. Start with `folder.Folder`."""
