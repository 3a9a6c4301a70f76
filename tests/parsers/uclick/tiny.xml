<crossword><Title v="Two%20by%20two"/><Author v="The Desk"/>
<Width v="2"/><Height v="2"/><AllAnswer v="ATS-"/>
<across><a1 a="AT" c="Where%20it%27s%20___" cn="1"/></across>
<down><d1 a="AS" c="Like" cn="1"/></down></crossword>