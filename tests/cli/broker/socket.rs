//! `--listen` and `--connect`. A client under another uid needs root: see tests/interop/broker.py.

use std::os::unix::fs::MetadataExt as _;

use super::rig::{Client, POLICY, POLICY_PATH, Rig, text};

#[test]
fn callers_are_admitted_by_uid_and_changes_apply_from_the_next_call() {
    let rig = Rig::new();
    let (socket, uid) = (text(rig.state.path.join("s")), rig.state.path.metadata().unwrap().uid());
    let connect = || Client::of(&mut rig.command(&["broker", "--connect", &socket]));
    connect().finish().exits(2).says("cannot connect");
    rig.store("settings.toml", &format!("allow_uids = [{}]", uid + 1));
    let _broker = Client::of(&mut rig.command(&["broker", "fx", "--listen", &socket]));
    let started = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        std::os::unix::net::UnixStream::connect(&socket).is_ok()
    });
    assert!(started);
    connect().finish().exits(2).says("does not admit this user");
    rig.run(&["broker", "fx", "--listen", &socket]).exits(2).says("cannot listen");

    rig.store("settings.toml", &format!("allow_uids = [{uid}]"));
    let (mut first, mut second) = (connect(), connect());
    assert_eq!([first.read("docs/a"), second.read("docs/a"), second.read("src")], ["done", "done", "no-allow-rule"]);
    rig.repo.write(POLICY_PATH, POLICY.replace("\"docs\"", "\"src\""));
    rig.approve();
    assert_eq!([first.read("docs/a"), second.read("src")], ["no-allow-rule", "done"]);
    second.finish().ok();

    rig.store("settings.toml", "allow_uids = []");
    assert_eq!(first.read("src"), "the broker no longer admits this user");
    first.finish().exits(2);
    assert_eq!(rig.calls().len(), 3);
}
