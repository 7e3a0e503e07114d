//! The README's Rust lines.

const README: &str = include_str!("../../README.md");

#[tokio::test]
async fn the_readme_runs() -> dlock_core::Result<()> {
    let (order, mut saved) = (42, Vec::new());
    let mut save = |order, token| saved.push((order, token));

    let client = dlock_core::Client::connect("memory:").await?;
    let lease = client.acquire("lock:order:42").await?;
    save(order, lease.token());
    lease.release().await?;

    assert_eq!(saved, [(42, 1)]);
    let shown = README.split_once("```rust\n").unwrap().1.split_once("```").unwrap().0;
    let shown = shown.replace("redis://localhost", "memory:");
    let indented: String = shown.lines().map(|line| format!("    {line}\n")).collect();
    assert!(include_str!("readme.rs").contains(&indented), "the README's lines are not the above");
    Ok(())
}
