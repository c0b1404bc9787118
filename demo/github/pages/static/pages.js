// Marks the lines that an address such as #L3-L7 names, and opens a pull request at its files or checks.

function markLines() {
  const [first, last = first] = (location.hash.match(/(?<=L)\d+/g) ?? []).map(Number);
  for (const line of document.querySelectorAll(".source > span")) {
    line.classList.toggle("cited", first <= line.dataset.line && line.dataset.line <= last);
  }
  document.querySelector(".cited")?.scrollIntoView();
}

markLines();
addEventListener("hashchange", markLines);
if (!location.hash) document.getElementById(location.pathname.split("/").at(-1))?.scrollIntoView();
