// Runs inside gr.HTML. Its event hands Gradio's controls the values that something else has set.
visit.watch(() => visit.behind() && setTimeout(() => trigger("input")));
