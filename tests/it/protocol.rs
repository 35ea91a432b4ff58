//! A protocol from the built-in one, through a study, to an amendment.

use crate::run::Folder;

#[test]
fn a_protocol_is_saved_edited_previewed_and_amended() {
    let folder = Folder::new();
    let tables = |command| folder.tables(command);
    tables("init trial");
    tables("protocol save trial files");
    let path = "files/study.toml";
    let text = folder.read(path);

    folder.write(path, text.replace("60 days", "sixty days"));
    let line = text.lines().position(|line| line.contains("60 days")).unwrap() + 1;
    let refusal = folder.refusal("protocol check files");
    assert!(refusal.contains(&format!("line {line}")), "{refusal}");

    folder.write(path, text.replace("60 days", "90 days"));
    let preview = tables("protocol amend trial files");
    assert_eq!(
        (preview["changes"].as_array().unwrap().len(), &preview["changes"][0]["name"]),
        (1, &"m6".into())
    );
    assert_eq!(folder.run("protocol amend trial files --yes").status.code(), Some(2));
    assert_eq!(tables("protocol amend trial files --yes --reason approved --reconsent"), preview);

    let shown = tables("protocol show trial");
    assert_eq!([0, 1].map(|row| &shown["versions"][row]["state"]), ["replaced", "in force"]);
    assert!(shown.to_string().contains("90 days") && !shown.to_string().contains("blocks of"));
    assert_eq!(
        tables("analyze design trial --runs 2")["design"][0]["method"],
        "blocks of 2, 4, 6 (protocol)"
    );
    assert!(tables("log trial").to_string().contains("see allocation method"));
    assert!(tables("backups list trial").to_string().contains("amendment"));
}
