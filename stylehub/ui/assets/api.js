// Runs inside gr.HTML. See tabs/api.py.
const code = element.querySelector("pre");
code.textContent = code.textContent.replace("SERVER", new URL(".", document.baseURI));
