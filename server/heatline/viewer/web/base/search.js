/**
 * Makes the test of whether any of some texts has what the user typed. A local function goes by two names, such as
 * `burn.<genexpr>` here and `burn.<locals>.<genexpr>` in the terminal, and either finds it.
 * @param {string} search
 */
export function finder(search) {
  const plain = (/** @type {string} */ text) => text.replaceAll(".<locals>", "").toLowerCase();
  const wanted = plain(search.trim());
  return (/** @type {string[]} */ ...texts) => texts.some((text) => plain(text).includes(wanted));
}
