/** Text made safe to put in a page. */
export function escapeHtml(text) {
  return text.replaceAll("<", "&lt;").replaceAll("&", "&amp;");
}
