# A number in a mask, and the class that it stands for.
uint16 id
string name
