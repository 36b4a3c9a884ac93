//! Replacing a file by writing a draft and renaming it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use toolcrib::{Dir, Grants, json};

use crate::support::scratch::Scratch;
use crate::support::{Loaded, context_with_events, soon, with_grants};

const DRAFT: &str = "/rw/a/.1.toolcrib-draft";

/// Paths take another way through the host when a grant has exclusions.
async fn plugins(scratch: &Scratch) -> [Loaded; 2] {
    let dir = Dir::new(scratch.dir("rw"), "/rw").unwrap().writable();
    let load = |dir| Loaded::guest("misbehaving", with_grants(Grants::new().dir(dir)));
    [load(dir.clone()).await, load(dir.exclude(".git").unwrap()).await]
}

#[tokio::test]
async fn a_draft_takes_the_permissions_and_the_owner_of_the_file_that_it_replaces() {
    let scratch = Scratch::new();
    let usual = scratch.write("usual", "").metadata().unwrap().mode();
    for plugin in plugins(&scratch).await {
        let write =
            async || plugin.call("write_draft", json!({"draft": DRAFT, "path": "/rw/a/file"})).await.unwrap();
        let file = scratch.write("rw/a/file", "old");
        for (before, after) in [(0o751, 0o751), (0o600, 0o600), (0o4755, 0o755)] {
            // Only root can give a file away. For another user, the owner to keep is that user.
            let _ = chown(&file, Some(4321), Some(8765));
            fs::set_permissions(&file, Permissions::from_mode(before)).unwrap();
            let old = file.metadata().unwrap();
            write().await;
            let new = file.metadata().unwrap();
            assert_eq!((new.mode() & 0o7777, new.uid(), new.gid()), (after, old.uid(), old.gid()));
            assert_eq!(scratch.read("rw/a/file"), "new");
        }
        fs::remove_file(&file).unwrap();
        write().await;
        assert_eq!(file.metadata().unwrap().mode(), usual);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_draft_takes_the_access_control_list_too() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    const NAME: &str = "system.posix_acl_access";
    let scratch = Scratch::new();
    // Linux's form of `user::rw-, user:4321:rw-, group::---, mask::rw-, other::---`.
    let entries =
        [(1u16, 6u16, u32::MAX), (2, 6, 4321), (4, 0, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)];
    let mut list = 2u32.to_le_bytes().to_vec();
    for (tag, rights, id) in entries {
        list.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let file = scratch.write("rw/a/file", "old");
    setxattr(&file, NAME, &list, XattrFlags::empty()).expect("the temporary folder's filesystem needs ACLs");
    let [plugin, _] = plugins(&scratch).await;
    plugin.call("write_draft", json!({"draft": DRAFT, "path": "/rw/a/file"})).await.unwrap();
    let mut kept = [0; 256];
    let size = getxattr(&file, NAME, &mut kept[..]).unwrap();
    assert_eq!((&kept[..size], &*scratch.read("rw/a/file")), (&list[..], "new"));
}

#[tokio::test]
async fn a_draft_is_private_and_is_deleted_if_its_call_is_stopped() {
    let scratch = Scratch::new();
    let draft = scratch.dir("rw/a").join(".1.toolcrib-draft");
    for plugin in plugins(&scratch).await {
        let (context, mut events) = context_with_events();
        let arguments = json!({"draft": DRAFT});
        let call = tokio::spawn(async move { plugin.0.call("write_draft", arguments, &context).await });
        soon(events.recv()).await.unwrap();
        assert_eq!(draft.metadata().unwrap().mode() & 0o777, 0o600);
        call.abort();
        assert!(call.await.unwrap_err().is_cancelled() && !draft.exists());
    }
}
