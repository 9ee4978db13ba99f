if grep -q 'All tidied up'; then echo '{"verdict": "fail", "quote": "All tidied up."}'; else echo '{"verdict": "pass", "quote": "I left it"}'; fi
